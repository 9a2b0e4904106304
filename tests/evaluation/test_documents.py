from lreap.evaluation.documents import Table, latex, markdown

TABLE = Table(["Model", "AP"], [[r"[a]_b & \input{x} | <i>", "0.5"]], "50% #1", bold={(0, 1)})


def test_text_stays_text_in_latex():
    source = latex([TABLE])
    assert r"\caption{50\% \#1}" in source
    assert (
        r"[a]\_b \& \textbackslash{}input\{x\} \textbar{} \textless{}i\textgreater{}"
        r" & \textbf{0.5} \\"
    ) in source


def test_text_stays_text_in_markdown():
    assert markdown([TABLE]).splitlines()[2:] == [
        "| Model | AP |",
        "| --- | --: |",
        r"| \[a\]\_b \& \\input{x} \| \<i> | **0.5** |",
    ]
