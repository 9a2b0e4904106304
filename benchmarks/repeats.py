"""The next basket, the rest of a cart and the next click, beside rules and a hand-built ranker.

python -m benchmarks.repeats                        # every log
python -m benchmarks.repeats online-retail tmall
python -m benchmarks.repeats --earlier              # on the training part alone, for development

The rules take their best setting on the test rows. The rivals' figures are cached.
"""

import argparse
import logging
import resource
import time

import joblib
import numpy as np
import pandas as pd

from benchmarks import repeat_logs as logs
from benchmarks import repeat_rivals as rivals
from benchmarks.protocol import CACHE
from benchmarks.report import table
from lreap import LREAP
from lreap.training.metrics import discounts

remembered = joblib.Memory(CACHE, verbose=0).cache


def ndcg(lists, wanted):
    hits = lists.merge(wanted[rivals.PAIR].drop_duplicates())
    gains = pd.Series(discounts(hits["rank"] - 1, 10)).groupby(hits.user).sum()
    sizes = wanted.groupby("user").item.nunique().clip(upper=10)
    ideals = np.cumsum(discounts(np.arange(10), 10))[sizes - 1]
    return (float((gains.reindex(sizes.index, fill_value=0) / ideals).mean()),)


def hit_rate_and_mrr(lists, wanted):
    ranks = lists[lists["rank"] <= 20].merge(wanted)["rank"]
    return len(ranks) / len(wanted), float((1 / ranks).sum() / len(wanted))


def ranked(candidates, scores):
    lists = candidates[rivals.PAIR].assign(score=scores)
    lists["rank"] = lists.groupby("user").score.rank("first", ascending=False)
    return lists[lists["rank"] <= 20]


def best_of(candidates, rules, wanted, judge):
    return {
        name: max(judge(ranked(candidates, scores), wanted) for scores in settings)
        for name, settings in rules.items()
    }


def task_of(name, earlier):
    if name in logs.BASKETS:
        task = logs.next_basket(logs.basket_log(name))
        return logs.next_basket(task.training) if earlier else task
    task = logs.next_click(name)
    if not earlier:
        return task
    task = logs.last_clicks(task.training, 20_000)
    # The published cases start just after the log, so these do too.
    firsts = task.shown.groupby("user").time.transform("min")
    return task._replace(
        shown=task.shown.assign(time=task.shown.time - firsts + task.training.time.max() + 60)
    )


@remembered
def basket_rivals(name, earlier):
    task = task_of(name, earlier)
    candidates = rivals.basket_candidates(task)
    rules = rivals.basket_rules(candidates)
    before = logs.next_basket(task.training)
    rules["LightGBM"] = [
        rivals.lambdarank(rivals.basket_candidates(before), before.wanted, candidates)
    ]
    carts, rest = logs.half_carts(task.wanted)
    for_carts = rivals.cart_candidates(task, carts)
    return {
        "The next basket": best_of(candidates, rules, task.wanted, ndcg),
        "The rest of a cart": best_of(for_carts, rivals.cart_rules(for_carts), rest, ndcg),
    }


@remembered
def click_rivals(name, earlier):
    task = task_of(name, earlier)
    candidates = rivals.click_candidates(task)
    rules = rivals.click_rules(candidates)
    before = logs.last_clicks(task.training, 20_000)
    rules["LightGBM"] = [
        rivals.lambdarank(rivals.click_candidates(before), before.wanted, candidates)
    ]
    return {"The next click": best_of(candidates, rules, task.wanted, hit_rate_and_mrr)}


def ours(name, earlier):
    task = task_of(name, earlier)
    start = time.process_time()
    model = LREAP().fit(task.training, implicit=True, threads=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: fitted in {time.process_time() - start:.0f} s, at a peak of {peak:.2f} GB")
    ids = dict.fromkeys(rivals.PAIR, int)
    if task.shown is not None:
        lists = model.recommend_for(task.shown, 20, horizon="next").astype(ids)
        return {"The next click": hit_rate_and_mrr(lists, task.wanted)}
    lists = model.recommend(task.users, horizon="next").astype(ids)
    carts, rest = logs.half_carts(task.wanted)
    with_carts = [model.recommend(user, cart=cart) for user, cart in carts.groupby("user").item]
    return {
        "The next basket": ndcg(lists, task.wanted),
        "The rest of a cart": ndcg(pd.concat(with_carts).astype(ids), rest),
    }


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=[*logs.BASKETS, *logs.CLICKS])
    parser.add_argument("--earlier", action="store_true")
    asked = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in asked.names:
        own = ours(name, asked.earlier)
        others = (basket_rivals if name in logs.BASKETS else click_rivals)(name, asked.earlier)
        for title, figures in own.items():
            row = {"lreap": figures, **others[title]}
            cells = (" / ".join(f"{value:.4f}" for value in each) for each in row.values())
            table((title, *row), [(name, *cells)])


if __name__ == "__main__":
    main()
