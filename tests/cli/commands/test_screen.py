import numpy as np

import maxboot as mb


def test_run_screen_writes_hazard_ratios_given_controls(compute_table, study):
    trial = study[["a", "b", "c", "arm"]].assign(
        time=np.exp(-study["y"] / 2), died=1 * (study["c"] < 1), site=np.arange(len(study)) % 3
    )
    trial.to_csv("trial.csv", index=False)
    table = compute_table(
        "screen trial.csv --target time --family cox --event died --controls c,arm,site "
        "--categorical site --exponentiate --seed 0 --n-resamples 99"
    )
    controls = trial[["c", "arm", "site"]].astype({"site": "category"})
    expected = mb.screen(
        trial[["a", "b"]], trial["time"], family="cox", event=trial["died"], controls=controls
    )
    np.testing.assert_allclose(table["estimate"], np.exp(expected.estimate))
