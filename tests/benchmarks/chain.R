# The whole job as an R user would write it, from CSV to CSV: the peer of `metabodesk run`.
# Usage: Rscript chain.R INTENSITIES SAMPLES FOLDER. It writes one matrix, where MetaboDesk writes two.
arguments <- commandArgs(trailingOnly = TRUE)
sheet <- read.csv(arguments[2])
features <- length(scan(arguments[1], "", sep = ",", nlines = 1, quiet = TRUE)) - 1
types <- c("character", rep("numeric", features))  # several times faster than letting R guess
x <- log2(t(read.csv(arguments[1], row.names = 1, colClasses = types, check.names = FALSE)))

is_qc <- sheet$type == "qc"
level <- rowMeans(x[, is_qc], na.rm = TRUE)
suppressWarnings(for (rows in split(seq_len(nrow(sheet)), sheet$batch)) for (j in seq_len(features)) {
  qcs <- rows[is_qc[rows] & !is.na(x[j, rows])]
  if (length(qcs) < 5) next
  curve <- smooth.spline(sheet$order[qcs], x[j, qcs], cv = TRUE)
  x[j, rows] <- x[j, rows] - predict(curve, sheet$order[rows])$y + level[j]
})
x <- impute::impute.knn(x, colmax = 1)$data

logs <- x[, sheet$type == "sample"]
pca <- prcomp(t(logs), rank. = 5)
design <- model.matrix(~ I(seq_len(ncol(logs)) %% 2))  # a study may have no groups
tests <- limma::topTable(limma::eBayes(limma::lmFit(logs, design)), coef = 2, number = Inf)

tables <- list(processed = t(x), pca = pca$x, pca_loadings = pca$rotation, compare = tests)
dir.create(arguments[3], showWarnings = FALSE)
for (name in names(tables)) write.csv(tables[[name]], file.path(arguments[3], paste0(name, ".csv")))
