# The R peer: Rscript peer.R JOB FORM K INPUT OUTPUT
suppressMessages(library(data.table))
setDTthreads(0)
arguments <- commandArgs(TRUE)
job <- arguments[1]
form <- arguments[2]
k <- as.integer(arguments[3])
source <- arguments[4]
target <- arguments[5]

labels <- NULL
if (form == "mtx") {
  suppressMessages(library(Matrix))
  size <- unlist(fread(source, skip = 2, nrows = 1, header = FALSE))
  entries <- fread(source, skip = 3, header = FALSE)
  x <- sparseMatrix(entries$V1, entries$V2, x = as.numeric(entries$V3), dims = size[1:2])
} else {
  if (source == "-") {
    frame <- fread("file:///dev/stdin")
  } else if (form == "gzip") {
    frame <- fread(cmd = paste("gzip -dc", shQuote(source)))
  } else {
    frame <- fread(source, dec = if (form == "commas") "," else ".")
  }
  if (form %in% c("labelled", "messy")) {
    labels <- frame[, 1:2]
    frame[, (1:2) := NULL]
  }
  if (form %in% c("missing", "messy")) {
    for (j in seq_along(frame)) setnafill(frame, fill = mean(frame[[j]], na.rm = TRUE), cols = j)
  }
  x <- as.matrix(frame)
  rm(frame)
  if (form == "transposed") x <- t(x)
}

if (job == "factor") {
  result <- factanal(x, k, scores = "regression")$scores
} else if (job == "ica") {
  result <- fastICA::fastICA(x, ncol(x), method = "C")$S
} else {
  center <- colMeans(x)
  if (k > 0 && 10 * k <= min(dim(x))) {
    scale <- if (job == "scale") apply(x, 2, sd) else FALSE
    fit <- irlba::irlba(x, k, center = center, scale = scale)
    fit <- list(x = sweep(fit$u, 2, fit$d, "*"), rotation = fit$v, sdev = fit$d / sqrt(nrow(x) - 1))
  } else {
    fit <- prcomp(x, rank. = if (k > 0) k, scale. = job == "scale", retx = job != "explain-variance")
  }
  result <- switch(job,
    "explain-variance" = cbind(fit$sdev^2),
    "loadings" = sweep(fit$rotation, 2, fit$sdev[1:k], "*"),
    fit$x
  )
  if (job == "reconstruction") {
    rebuilt <- sweep(tcrossprod(fit$x, fit$rotation), 2, center, "+")
    fwrite(as.data.table(rebuilt), paste0(target, ".rebuilt.csv"))
  }
}
fwrite(cbind(labels, as.data.table(result)), target)
