from suffice.domain.forecasts import Forecast
from suffice.reports.forecast import sentence
from suffice.settings import Settings


def test_the_sentence_advises_a_tool_and_gives_the_prospects_of_each_that_needs_the_engine():
    forecast = Forecast(0.1, {"box": 0.3, "contour": 0.8}, {"box": 0.7, "contour": 0.9})
    assert sentence(forecast, Settings()) == (
        "The image probably shows one clear object (ambiguity 0.10): use a rough contour. With grabcut, "
        "a box has a chance of 30% to reach IoU 0.85 (expect 0.70), and a rough contour 80% (expect 0.90). "
        "After a box and 3 clicks, expect 0.83."
    )
