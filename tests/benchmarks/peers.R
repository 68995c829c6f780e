# Times one peer on the study in a folder, and prints its seconds for all features.
# Usage: Rscript peers.R FOLDER JOB FEATURES, where a per-feature peer is timed on FEATURES of them.
arguments <- commandArgs(trailingOnly = TRUE)
sheet <- read.csv(file.path(arguments[1], "sheet.csv"))
path <- file.path(arguments[1], "values.f64")
x <- matrix(readBin(path, "double", file.size(path) / 8), ncol = nrow(sheet))  # features in rows
x[is.nan(x)] <- NA
slice <- round(seq(1, nrow(x), length.out = min(nrow(x), as.integer(arguments[3]))))
is_qc <- sheet$type == "qc"
is_sample <- sheet$type == "sample"
batches <- split(seq_len(nrow(sheet)), sheet$batch)
filled <- log2(x)
filled[is.na(filled)] <- apply(filled, 1, median, na.rm = TRUE)[row(filled)[is.na(filled)]]

seconds <- function(code) system.time(suppressWarnings(capture.output(invisible(code))))[["elapsed"]]

per_feature <- function(curve, parts = batches) {
  seconds(for (j in slice) for (rows in parts) {
    qcs <- rows[is_qc[rows] & !is.na(x[j, rows])]
    if (length(qcs) >= 5) x[j, rows] / curve(sheet$order[qcs], x[j, qcs], sheet$order[rows])
  }) * nrow(x) / length(slice)
}

spline <- function() per_feature(function(t, y, at) predict(smooth.spline(t, log(y), cv = TRUE), at)$y)

knn <- function() {
  loadNamespace("impute")
  seconds(impute::impute.knn(log2(x), colmax = 1))
}

moderated <- function() {
  loadNamespace("limma")
  logs <- log2(x[, is_sample])
  design <- model.matrix(~ I(seq_len(sum(is_sample)) %% 2))  # a study may have no groups
  seconds(limma::topTable(limma::eBayes(limma::lmFit(logs, design)), coef = 2, number = Inf))
}

jobs <- list(
  spline = spline,
  knn = knn,
  limma = moderated,
  loess = function() per_feature(function(t, y, at) {
    control <- loess.control(surface = "direct")
    fits <- lapply(c(0.4, 0.55, 0.7, 0.85, 1), function(span) loess(y ~ t, span = span, control = control))
    gcv <- sapply(fits, function(fit) sum(fit$residuals^2) / (fit$n - fit$trace.hat)^2)
    predict(fits[[which.min(gcv)]], at)
  }),
  svr = function() {
    loadNamespace("e1071")
    per_feature(function(t, y, at) {
      fits <- lapply(10^(-3:2), function(gamma) e1071::svm(matrix(t), y, gamma = gamma, cross = 5))
      predict(fits[[which.min(sapply(fits, `[[`, "tot.MSE"))]], matrix(at))
    })
  },
  forest = function() {
    loadNamespace("randomForest")
    per_feature(function(t, y, at) {
      predict(randomForest::randomForest(matrix(t), y, ntree = 500), matrix(at))
    }, list(seq_len(nrow(sheet))))
  },
  serrf = function() {
    loadNamespace("ranger")
    sum(sapply(batches, function(rows) {
      qcs <- rows[is_qc[rows]]
      near <- abs(cor(t(filled[slice, qcs]), t(filled[, qcs]), method = "spearman"))
      seconds(for (i in seq_along(slice)) {
        others <- data.frame(t(filled[order(-near[i, ])[2:11], rows]))
        fit <- ranger::ranger(x = others[is_qc[rows], ], y = filled[slice[i], qcs], num.trees = 500)
        predict(fit, others)
      })
    })) * nrow(x) / length(slice)
  },
  combat = function() {
    suppressMessages(loadNamespace("sva"))
    logs <- log2(x)
    seconds(suppressMessages(sva::ComBat(logs, sheet$batch)))
  },
  cox = function() {
    loadNamespace("survival")
    seconds(for (j in slice) {
      table <- cbind(sheet, y = log2(x[j, ]))[is_sample, ]
      survival::cox.zph(survival::coxph(survival::Surv(followed, died) ~ y + age, table))
    }) * nrow(x) / length(slice)
  },
  nlme = function() {
    loadNamespace("nlme")
    seconds(for (j in slice) {
      table <- na.omit(cbind(sheet[c("group", "subject", "time")], y = log2(x[j, ]))[is_sample, ])
      test <- function(model, rows) try(anova(nlme::lme(
        model, table[rows, ], ~ 1 | subject, nlme::corCAR1(form = ~ time | subject)
      )), silent = TRUE)
      test(y ~ group * factor(time), TRUE)
      for (name in unique(table$group)) test(y ~ factor(time), table$group == name)
    }) * nrow(x) / length(slice)
  },
  adonis = function() {
    loadNamespace("vegan")
    seconds(vegan::adonis2(
      dist(t(filled[, is_sample])) ~ group * factor(time), sheet[is_sample, ], by = "terms"
    ))
  },
  sva = function() {
    suppressMessages(loadNamespace("sva"))
    seconds(sva::sva(filled[, is_sample], model.matrix(~ group, sheet[is_sample, ]), n.sv = 8))
  },
  quotients = function() seconds(sweep(x, 2, apply(x / x[, 1], 2, median, na.rm = TRUE), "/")),
  standard = function() {
    spline() + knn() + seconds(prcomp(t(filled[, is_sample]), rank. = 5)) + moderated()
  }
)
cat(jobs[[arguments[2]]](), "\n")
