"""The words for result columns, where people read them. Files keep the columns' own names."""

import re

from metabodesk.core.wording import capitalised

_LIMITS = "The 95% confidence interval's {} end."
# Each column's heading, and what it means.
_COLUMNS = {
    "label": ("Name", "The feature's name or, without one, its m/z and retention time."),
    "mz": ("m/z", "The mass-to-charge ratio."),
    "rt": ("RT (min)", "The retention time."),
    "total_signal": ("Total signal", "The sum of the injection's measured values."),
    "missing": ("Missing", "How many features were not detected."),
    "detected": ("Detected (%)", "The share of study samples with a measured value."),
    "qc_detected": ("Detected in QCs (%)", "The share of QCs with a measured value."),
    "qc_rsd": ("QC RSD (%)", "SD / mean of the QCs' measured values. Lower is more precise."),
    "qc_rsd_robust": (
        "Robust QC RSD (%)",
        "1.4826 × MAD / median of the same values. One bad QC raises the QC RSD, but hardly this. "
        "By default, the QC filter tests this form. Later steps can change both a little.",
    ),
    "qc_flag": ("QC flag", "Why the QC filter doubted a feature that it kept."),
    "qc_correlation": ("QC correlation", "Of the injection's log values with the typical QC's."),
    "reference_rsd": ("Reference RSD (%)", "SD / mean within each reference material."),
    "replicate_rsd": ("Replicate RSD (%)", "SD / mean within technical replicates."),
    "d_ratio": ("D-ratio (%)", "SD in the QCs / SD in the study samples. 50% is the usual limit."),
    "d_ratio_robust": ("Robust D-ratio (%)", "MAD in the QCs / MAD in the study samples."),
    "blank_ratio": ("Blank ratio", "The upper level in study samples over the level in blanks."),
    "fold_change": ("Fold change", "A ratio: 2 is twice as high, and 0.5 half as high."),
    "log2_fc": ("log2 fold change", "1 is twice as high, and −1 half as high."),
    "log2_fc_plain": ("Unadjusted log2 fold change", "Of the geometric means, without a model."),
    "statistic": ("Test statistic", "t, F or the like."),
    "df": ("df", "The degrees of freedom of the error."),
    "df_effect": ("df of the effect", "The degrees of freedom of what was tested."),
    "p": ("p", "The p-value, before any adjustment for the number of features."),
    "q": ("q", "p adjusted for the number of tests. Judge by this."),
    "effect_size": ("Effect size", "Cohen's d; for more than two groups, eta squared."),
    "auc": ("AUC", "The area under the ROC curve: 0.5 is chance, and 1 separates all samples."),
    "auc_se": ("AUC, SE", "The standard error of the AUC."),
    "cut_off": ("Cut-off", "The intensity that separates the groups best."),
    "vip": ("VIP", "Variable importance in the projection. Over 1 is above average."),
    "r": ("r", "The correlation coefficient."),
    "r2": ("R²", "The share of the variance that is explained."),
    "r2x": ("R²X", "The share of the features' variance that the model explains."),
    "r2y": ("R²Y", "The share of the outcome's variance that the model fits."),
    "q2": ("Q²", "The share of the outcome's variance that it predicts for left-out samples."),
    "rmse": ("RMSE", "The root mean square error of prediction."),
    "t2_limit": ("T² limit", "Hotelling's 95% limit."),
    "oob_error": ("Out-of-bag error", "The share of samples that the forest misjudges."),
    "s_covariance": ("Covariance", "With the predictive score: the S-plot's x."),
    "s_correlation": ("Correlation", "With the predictive score: the S-plot's y."),
    "mean_log2_fc": ("Mean log2 fold change", "Of the set's compounds."),
    "importance_low": ("Importance, low", "The lower end of its range in 95% of the folds."),
    "importance_high": ("Importance, high", "The upper end of its range in 95% of the folds."),
    "largest": ("Largest change", "The two groups that the fold change is of."),
    "hazard_ratio": ("Hazard ratio", "For each doubling of the feature."),
    "under_20": ("QC RSD under 20% (%)", "The share of the features."),
    "under_30": ("QC RSD under 30% (%)", "The share of the features."),
    "p_without_it": ("p without that sample", "Without the sample that the hit depends on most."),
    "hangs_on": ("Depends on", "The sample without which this would be no hit."),
    "id_level": ("Identification level", "2 is by mass and retention time, and 3 by mass alone."),
    "lod": ("LOD", "The limit of detection."),
    "loq": ("LOQ", "The limit of quantification, from the noise."),
    "lloq": ("LLOQ", "The lower limit of quantification."),
    "uloq": ("ULOQ", "The upper limit of quantification."),
    "rsd": ("RSD (%)", "SD / mean."),
    "accuracy": ("Accuracy (%)", "The concentration found, over the nominal one."),
    "worst_bias": ("Worst bias (%)", "How far the worst calibrant reads from its nominal value."),
}
_ENDINGS = {
    "_low": (", low", _LIMITS.format("lower")),
    "_high": (", high", _LIMITS.format("upper")),
    "_sd": (", SD", "Its spread over the repeats of the cross-validation."),
    "_raw": (", raw", "Before any step."),
    "_nothing_excluded": (", nothing excluded", "With your exclusions put back."),
}
# The start of a column that is followed by a group's or a source's name.
_STARTS = {"n_": "n, ", "p_": "p, ", "q_": "q, ", "mean_": "Mean, ", "r_": "r with "}


def heading(name: str) -> str:
    return _described(name)[0]


def meaning(name: str) -> str:
    """Empty where the heading says it all."""
    return _described(name)[1]


def _described(name: str) -> tuple[str, str]:
    if name in _COLUMNS:
        return _COLUMNS[name]
    contrast, _, own = name.rpartition(": ")
    if contrast:
        return f"{contrast}: {heading(own)}", meaning(own)
    for ending, (words, means) in _ENDINGS.items():
        # A group may well be named low or high.
        if (stem := name.removesuffix(ending)) != name and stem not in ("n", "mean"):
            return heading(stem) + words, f"{meaning(stem)} {means}".strip()
    for start, words in _STARTS.items():
        if name.startswith(start):
            return words + name.removeprefix(start), ""
    is_symbol = re.fullmatch(r"[a-z][0-9]*(_cv)?", name)
    return name if is_symbol else capitalised(name.replace("_", " ")), ""
