"""The imputation errors in docs/preprocessing.md: python -m tests.benchmarks.imputation"""

from metabodesk.core.analyses.quality.compare_imputation import CompareImputation
from tests.support import real_study, run

STUDIES = ("man_qc", "mtbls79", "amide", "sacurine", "udn", "mtbls290")
KINDS = ["impute_auto", "impute_knn", "impute_min"]


def errors(name, low_end):
    analysis = CompareImputation(low_end=low_end)
    return run(real_study(name), analysis).tables["compare_imputation"].loc[KINDS]


def main():
    for low_end in ("half_the_features", "every_feature", "whole_table"):
        print(f"\n{low_end}: auto / KNN / half-minimum (auto over the better of the others)")
        for name in STUDIES:
            cells = [
                f"{auto:.2f} / {knn:.2f} / {half:.2f} ({auto / min(knn, half):.2f})"
                for auto, knn, half in errors(name, low_end).to_numpy().T
            ]
            print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    main()
