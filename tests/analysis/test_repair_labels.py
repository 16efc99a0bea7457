"""A repair keeps to the labels that its selector asks for."""

import pytest

from analysis.repair.fields.labels import labels_in
from tests.analysis.shop import page
from tests.analysis.test_repair import repair

PRICE = "<div class='buy'><span class='term'>Price</span> <i class='sum'>$19.99</i></div>"
BY_LABEL = [
    "//span[contains(text(), 'Price')]/following-sibling::i/text()",
    "//div[span='Price']/i",
    "span:contains('Price') + i::text",
]


@pytest.mark.parametrize(
    ("xpath", "labels"),
    [
        ("//dt[@class='term'][normalize-space()='Unit  price:']/following-sibling::dd", ["unit price"]),
        ("//p[contains(concat(' ', normalize-space(@class), ' '), ' a ') and starts-with(., 'By')]", ["by"]),
        ("//p[not(contains(., 'Advert'))][local-name()='p']/a/@href[contains(., 'pdf')]", []),
        ("//tr[@id='x']/td[.='Total' or .='Sum']", ["total", "sum"]),
    ],
)
def test_only_conditions_on_text_are_labels(xpath, labels):
    assert list(labels_in(xpath)) == labels


@pytest.mark.parametrize("selector", BY_LABEL)
def test_a_value_is_followed_while_it_stands_under_its_label(selector):
    new = "<div class='buy'><h4>PRICE:</h4><p><i class='sum'>$21.50</i></p></div>"
    assert repair(page(PRICE), page(new), selector)["new_values"] == ["$21.50"]


@pytest.mark.parametrize("selector", BY_LABEL)
@pytest.mark.parametrize("before", ["", "<div class='buy'><span class='term'>Price</span> on request</div>"])
def test_a_value_under_another_label_is_not_offered(selector, before):
    answer = repair(page(PRICE), page(before + PRICE.replace("Price", "Deposit")), selector)
    assert (answer["repair"], answer["new_values"]) == (None, [])


def test_a_list_may_grow_under_its_heading_but_not_into_the_next():
    def sections(tag, number):
        lines = "".join(f"<li>{grams}0 g of flour</li>" for grams in range(1, number))
        return page(f"<{tag}>Dough</{tag}><ul>{lines}</ul><{tag}>Topping</{tag}><ul><li>20 g of sugar</li></ul>")

    answer = repair(sections("h2", 4), sections("h3", 21), "//h2[.='Dough']/following-sibling::ul[1]/li")
    assert len(answer["matches"]) == 20
