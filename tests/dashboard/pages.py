"""Generated rows, and ways to look at a page as its user does."""

import csv
import re
from datetime import datetime, timedelta

import numpy as np

LINEAR = [{"kind": "linear"}]


def hour(at):
    return (datetime(2026, 3, 1) + timedelta(hours=at)).isoformat()


def numbers(count, start=0, slope=3):
    rng = np.random.default_rng(start)
    return [
        {"ts": hour(at), "x": {"temp": temp}, "y": round(100 + slope * temp + rng.normal(), 1)}
        for at, temp in enumerate(rng.uniform(0, 20, count).round(1).tolist(), start)
    ]


def classes(count, labels):
    sizes = np.random.default_rng(0).uniform(0, len(labels), count).tolist()
    return [{"x": {"size": size}, "y": labels[int(size)]} for size in sizes]


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def chart(page, title):
    return page.get_by_role("application", name=f"{title}.").filter(has=page.locator("canvas"))


def read(page, title, *keys):
    """The tooltip of a chart once these keys have been pressed on it."""
    for key in keys:
        chart(page, title).press(key)
    return chart(page, title).locator("..").get_by_role("status")


def figures(tooltip):
    values = " ".join(tooltip.locator("b").all_inner_texts()).replace(",", "")
    return [float(text) for text in re.findall(r"-?[\d.]+", values)]


def tile(page, title):
    return page.locator(".tiles > div").filter(has=page.get_by_text(title, exact=True)).locator("dd").first


def notices(page):
    return page.get_by_label("Notices")


def drop(page, name, text):
    transfer = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, text],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})
    return page.get_by_role("dialog", name=name)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
