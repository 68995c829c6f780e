"""What a form calls the keywords of a recipe. One that is not listed is only capitalised."""

from metabodesk.core.recipe.parameters import Parameter, Picks
from metabodesk.core.study.metadata import as_text
from metabodesk.core.wording import capitalised

# A keyword, or a parameter's name with the keyword where it has a meaning of its own there.
_WORDS: dict[str | tuple[str, str], str] = {
    "auto": "Automatic",
    "qcs": "QCs",
    "1/x": "By 1/x",
    "1/x2": "By 1/x²",
    "iqr": "IQR",
    "sd": "SD",
    "glog": "Use glog",
    "refuse": "Stop and say so",
    "pool": "Pooled samples",
    "coeluting": "Co-eluting",
    "filled": "Not empty",
    "blind": "Blind to groups",
    "any_group": "In any group",
    "all_groups": "In all groups",
    "center": "Centre only",
    ("method", "auto"): "Auto (unit variance)",
    ("by", "sample"): "Samples",
    ("by", "feature"): "Features",
    ("degree", "2"): "Square root",
    ("degree", "3"): "Cube root",
    ("match", "precision"): "Best in QCs",
    ("match", "retention"): "Nearest RT",
    ("match", "mean"): "Mean of all",
    ("test", "auto"): "Default test",
    "ordinary": "Ordinary least squares",
    "welch": "Welch's t test",
    "student": "Student's t test",
    "moderated": "Moderated t (limma)",
    "mann_whitney": "Mann-Whitney",
    "paired": "Paired t test",
    "wilcoxon": "Wilcoxon signed rank",
    "one_sample": "One-sample t",
    "bayes": "Bayes factor",
    "anova": "ANOVA",
    "welch_anova": "Welch's ANOVA",
    "kruskal": "Kruskal-Wallis",
    "bh": "Benjamini-Hochberg",
    "by": "Benjamini-Yekutieli",
    "storey": "Storey's q",
    "forest": "Random forest",
    "svm": "SVM",
    "boosting": "Gradient boosting",
    "correlated": "Default test",
    "ora": "Over-representation",
    "mummichog": "By mass (mummichog-like)",
    ("letters", "upper"): "A, B, C",
    ("letters", "lower"): "a, b, c",
    "times": "Times New Roman",
    "dejavu": "DejaVu Sans",
    "lda": "LDA",
    "qda": "QDA",
    "neural": "Neural network",
    "tree": "Decision tree",
    ("validation", "folds"): "Cross-validation",
    ("validation", "bootstrap"): "Bootstrap (.632+)",
    ("validation", "split"): "Split 60/20/20",
    ("show", "variable"): "Most variable",
}


def word_for(parameter: Parameter, value: object) -> str:
    """The names of columns, groups and samples are the user's own, and stay as they are."""
    if value is None or value in ("", ()):
        return _nothing(parameter)
    text = as_text(value)
    return _spelled(parameter, text) if parameter.choices else text


def _spelled(parameter: Parameter, keyword: str) -> str:
    plain = capitalised(keyword.replace("_", " "))
    return _WORDS.get((parameter.name, keyword)) or _WORDS.get(keyword, plain)


def _nothing(parameter: Parameter) -> str:
    if parameter.unset != "off" or (parameter.nullable and not parameter.picks):
        return _spelled(parameter, parameter.unset)
    return "All" if parameter.many and parameter.picks is Picks.LEVEL else "None"
