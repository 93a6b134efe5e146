"""The names of the files in a run, a comparison and an export."""

RECORD = "run.json"
MODEL = "model.keras"
REPORT = "report.json"
REPORT_PAGE = "report.html"
SCORES = "scores.npz"
CHECKPOINT = "checkpoint.npz"
TEACHER_SCORES = "teacher.npz"
FIRST_STAGE = "first_stage.npz"
RERANKER = "reranker.zip"
LABELS = "labels.npz"
TRIALS = ".trials"
MATCHES_FILES = (FIRST_STAGE, RERANKER, LABELS)
RUN_FILES = (
    *(RECORD, MODEL, REPORT, REPORT_PAGE, SCORES),
    *(CHECKPOINT, TEACHER_SCORES, *MATCHES_FILES),
)

EMBEDDER = "embedder.onnx"
EMBEDDER_SETTINGS = "embedder.json"

COMPARISON = "comparison.json"
COMPARISON_PAGE = "comparison.html"
COMPARISON_FILES = (COMPARISON, COMPARISON_PAGE)

EXPORT_METADATA = "assets.extra/kmatch.json"
