// A long table is folded on a screen, a wide one says that it scrolls, and any can be copied whole.

const UNFOLDED_ROWS = 30; // as in page.css

for (const frame of document.querySelectorAll("main .table")) {
  const table = frame.firstElementChild, count = table.tBodies[0].rows.length;
  const tools = element("p", { className: "note screen table-tools" });
  const title = frame.parentElement.querySelector("h3")?.textContent ?? "the table";
  const sign = element("p", { className: "note screen sideways", hidden: true }, "Scroll sideways for more columns →");
  if (count > UNFOLDED_ROWS) {
    const said = element("span", {});
    const toggle = button("", () => {
      const isFolded = frame.classList.toggle("folded");
      said.textContent = isFolded ? `The first ${UNFOLDED_ROWS} of ${commas(count)} rows.` : "";
      toggle.textContent = isFolded ? "Show all" : "Show fewer";
      toggle.ariaLabel = `${toggle.textContent} of ${title}`;
    });
    toggle.onclick();
    tools.append(said, toggle);
  }
  if (frame.parentElement.matches("section")) {
    const cells = () => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
    if (count > 2) tools.append(copyButton("Copy", cells, { ariaLabel: `Copy ${title}` }));
    frame.before(sign);
    frame.after(tools);
  }
  const signal = () => {
    const beyond = frame.scrollWidth - frame.clientWidth;
    sign.hidden = beyond < 2;
    frame.tabIndex = sign.hidden ? -1 : 0;
    frame.classList.toggle("goes-on", beyond - frame.scrollLeft >= 2);
  };
  frame.onscroll = signal;
  new ResizeObserver(signal).observe(frame);
}
