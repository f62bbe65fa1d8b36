import workbench as wb
from workbench.plots.typesetting import sentence_html


def test_a_sentence_spells_the_variables_as_the_equations_do():
    equations = wb.simulate("pendulum", samples=10).truth.equations
    sentence = 'Adding theta in omega′ helps, but not alpha, thetas or the column "theta" <b>.'
    assert sentence_html(sentence, equations) == (
        "Adding θ in ω′ helps, but not alpha, thetas or the column &quot;theta&quot; &lt;b&gt;."
    )
