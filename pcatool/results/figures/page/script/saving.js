// What leaves the page: figures as files, and text that is safe in a spreadsheet.

// A smaller figure is drawn at this size in pixels and scaled down, type and all.
const LEAST_WIDTH = 460, LEAST_LANE = 13, LEAST_ROW = 50, MARGINS = 130;

function download(name, type, ...parts) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** From a copy, so that a phone saves what a desktop does, and an SVG holds no pixels. */
async function saveFigure(figure, format) {
  const { panels } = chartOf(figure.record), [across, up] = (PAGE.drawing.size ?? [8]).map((inches) => 96 * inches);
  const needed = MARGINS + Math.max(LEAST_LANE * (panels[0].axes[1].ticks?.length ?? 0), LEAST_ROW * (1 + panels.at(-1).row));
  const growth = Math.max(1, LEAST_WIDTH / across, up ? needed / up : 0);
  const copy = element("div", { style: "position: fixed; left: -9999px; top: 0; visibility: hidden" });
  document.body.append(copy);
  await figure.paint(copy, { width: across * growth, height: up && up * growth, isPaper: true, isFile: true });
  const { width, height } = copy.layout, scale = ((format === "png" ? PAGE.drawing.dpi / 96 : 1) + 1e-9) / growth;
  const image = await Plotly.toImage(copy, { format, scale, width, height, imageDataOnly: true });
  const name = `${figure.record.kind}.${format}`;
  if (format === "svg") download(name, "image/svg+xml", image);
  else download(name, "image/png", ...withResolution(bytesOf(image), PAGE.drawing.dpi));
  Plotly.purge(copy);
  copy.remove();
}

/** A canvas records none. The pHYs chunk goes after the signature and the header, of 33 bytes. */
function withResolution(png, dpi) {
  const chunk = new Uint8Array(21), view = new DataView(chunk.buffer), toTheMetre = Math.round(dpi / 0.0254);
  view.setUint32(0, 9);
  chunk.set(new TextEncoder().encode("pHYs"), 4);
  view.setUint32(8, toTheMetre);
  view.setUint32(12, toTheMetre);
  chunk[16] = 1;
  let crc = -1;
  for (const byte of chunk.subarray(4, 17)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  view.setUint32(17, ~crc);
  return [png.subarray(0, 33), chunk, png.subarray(33)];
}

/** Rows of cells as delimited text. A cell that a spreadsheet would run gets an apostrophe. */
function delimited(rows, separator) {
  const needsQuotes = separator === "," ? /[",;\t\r\n]/ : /["\t\r\n]/;
  const cell = (item) => {
    const text = String(item).trim(), isNumber = /^[+-][\d.,]+(e[+-]?\d+)?%?$/i.test(text);
    const safe = /^[=+\-@]/.test(text) && !isNumber ? `'${text}` : text;
    return needsQuotes.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  return rows.map((row) => `${row.map(cell).join(separator)}\n`).join("");
}

/** The newer way of copying is missing from a page that is served over plain HTTP. */
function copyButton(text, rowsOf, properties = {}) {
  const made = button(text, () => {
    const put = (event) => {
      event.clipboardData.setData("text/plain", delimited(rowsOf(), "\t"));
      event.preventDefault();
    };
    document.addEventListener("copy", put);
    made.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
    document.removeEventListener("copy", put);
    setTimeout(() => (made.textContent = text), 1500);
  }, properties);
  return made;
}
