"""``cortex-sim predict`` and ``cortex-sim evaluate``."""

import cortex_sim
from cortex_sim.cli import common


def predict(
    model: common.ModelFile,
    data: common.Data,
    backend: common.Backend = None,
    text_column: common.TextColumn = None,
    label_column: common.LabelColumn = None,
    encoding: common.Encoding = "utf-8",
    as_json: common.AsJson = False,
) -> None:
    """Print a label for each sample, one to a line, then a tab and its file if it has one."""
    classifier = cortex_sim.load(model, backend)
    X, _ = cortex_sim.read_dataset(
        data,
        text_column=text_column,
        label_column=label_column,
        encoding=encoding,
        length=common.series_length(classifier),
    )
    shares = classifier.predict_proba(X)
    answers = classifier.classes_[shares.argmax(axis=1)].tolist()
    facts = {"classes": classifier.classes_.tolist(), "probabilities": shares.tolist()}
    lines = list(map(str, answers))
    if common.is_media(data):
        from cortex_sim.data.folders import media_files

        facts["files"] = list(map(str, media_files(data)))
        lines = list(map("\t".join, zip(lines, facts["files"], strict=True)))
    common.report(as_json, "\n".join(lines), predictions=answers, **facts)


def evaluate(
    model: common.ModelFile,
    data: common.Data,
    backend: common.Backend = None,
    text_column: common.TextColumn = None,
    label_column: common.LabelColumn = None,
    encoding: common.Encoding = "utf-8",
    as_json: common.AsJson = False,
) -> None:
    """Print a model's accuracy on labelled data."""
    classifier = cortex_sim.load(model, backend)
    X, y = common.read_labelled(
        data,
        text_column=text_column,
        label_column=label_column,
        encoding=encoding,
        length=common.series_length(classifier),
    )
    common.check_labels(classifier.classes_, y)
    score = common.accuracy(classifier, X, y)
    common.report(
        as_json, f"Accuracy on {len(y)} samples: {score:.3f}", accuracy=score, n_test=len(y)
    )
