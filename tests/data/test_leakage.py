from kmatch.data import Pairs, Splits
from kmatch.data.leakage import leakage


def test_shared_pairs_swapped_pairs_and_groups_are_counted():
    train = Pairs(["a", "c", "e"], ["b", "d", "f"], groups=[1, 2, 3])
    dev = Pairs(["A ", "d", "f", "a"], ["b", "c", "e", "d"], groups=[3, 3, 4, 5])
    test = Pairs(["a"], ["d"])
    assert leakage(Splits(train, dev, test, (), "")) == {
        "train_dev": {"pairs": 1, "swapped_pairs": 2, "groups": 1},
        "train_test": {"pairs": 0, "swapped_pairs": 0, "groups": 0},
        "dev_test": {"pairs": 1, "swapped_pairs": 0, "groups": 0},
    }
    assert list(leakage(Splits(train, dev, None, (), ""))) == ["train_dev"]
