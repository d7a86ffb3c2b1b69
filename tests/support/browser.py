"""Steps that tests take in a real browser."""


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def let_it_refresh(page):
    page.clock.fast_forward(30_000)
