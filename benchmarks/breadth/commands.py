"""The other commands, on a short and a long file."""

from benchmarks.breadth.bench import Bench, by_job, command, cost_table, scratch_name
from benchmarks.report import say
from benchmarks.shapes import Shape
from driftline.service import Client


def commands(bench: Bench) -> None:
    service = bench.service

    def costs(size: int) -> dict[str, float]:
        table = Shape(size).frame()
        table.to_csv(service.folder / "table.csv", index=False)
        table[["ts", "y"]].to_csv(service.folder / "series.csv", index=False)
        with scratch_name(service) as name, scratch_name(service) as copy:
            Client(service.url).observe(name, table)
            lines = {
                "forecast --plot": ["forecast", "series.csv", "--plot", "out.png"],
                "backtest": ["backtest", "table.csv"],
                "backtest --horizon": ["backtest", "series.csv", "--horizon", 24],
                "predict": ["predict", "table.csv", "--ensemble", name],
                "export": ["export", name, f"{name}.gz"],
                "import of that export": ["import", f"{name}.gz", "--name", copy],
                "backup": ["backup", f"{name}.db"],
            }
            return {title: bench.ms(command(service, *lines[title])) for title in filter(bench.wants, lines)}

    say("Commands on so many rows, in ms, with their start.")
    cost_table(["CLI"], by_job({size: [costs(size)] for size in bench.sizes(50_000)}))
