from metabodesk.core.numerics.parallel.compiled import kernel


def test_a_kernel_runs_where_no_folder_for_its_cache_may_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    assert kernel(lambda x: 2 * x)(21) == 42
