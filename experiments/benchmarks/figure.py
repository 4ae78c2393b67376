"""The figure of the benchmarks."""

from matplotlib.figure import Figure


def plot_ratios(ratios: dict[str, dict[str, float]]) -> Figure:
    """A row for each network, with a mark for each peer's time as a multiple of ours."""
    figure = Figure(figsize=(7.5, 1.5 + 0.28 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    peers = dict.fromkeys(peer for row in ratios.values() for peer in row)
    styles = zip("osD^", ("#0072B2", "#D55E00", "#009E73", "#CC79A7"), strict=True)
    for peer, (marker, colour) in zip(peers, styles, strict=False):
        points = [(row[peer], place) for place, row in enumerate(ratios.values()) if peer in row]
        axes.plot(*zip(*points, strict=True), marker, color=colour, label=peer)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(
        xscale="log",
        xlabel="the peer's loop time over ours, on one core",
        ylim=(len(ratios) - 0.5, -0.5),
    )
    ticks = [1, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=len(peers), frameon=False)
    return figure
