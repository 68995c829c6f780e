import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from metabodesk.core.numerics.inference.multiple_testing import adjust, null_share

THEIR_NAMES = {"bh": "fdr_bh", "by": "fdr_by", "holm": "holm", "bonferroni": "bonferroni"}


@pytest.mark.parametrize("method", THEIR_NAMES)
def test_untested_features_do_not_count(method):
    p = (np.random.default_rng(0).random(60) ** 4).round(3)
    p[::7] = np.nan
    q, tested = adjust(p, method), ~np.isnan(p)
    assert np.isnan(q[~tested]).all()
    assert q[tested] == pytest.approx(multipletests(p[tested], method=THEIR_NAMES[method])[1])


def test_too_few_p_values_for_pi0_give_benjamini_hochberg():
    p = np.linspace(0, 1, 30) ** 6
    assert null_share(p) == 1
    assert adjust(p, "storey") == pytest.approx(adjust(p))
    assert np.isnan(adjust(np.full(3, np.nan), "storey")).all()
