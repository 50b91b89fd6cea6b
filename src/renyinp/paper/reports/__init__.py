"""The paper's tables, figures and verdicts, as pages and pictures."""
