"""Reads the console's forms and refusals, for tests that need no real browser."""

import html
import re


def hidden_in(reply):
    found = re.findall(r'type="hidden"[^>]* name="(\w+)" value="([^"]*)"', reply.text)
    return {name: html.unescape(value) for name, value in found}


def hidden_fields(browser, page):
    return hidden_in(browser.get(page))


def alert_in(reply):
    alert = re.search(r'(?s)<main.*?role="alert">(.*?)</div>', reply.text)[1]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", alert)).split())
