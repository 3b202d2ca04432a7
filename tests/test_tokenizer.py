from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright import Tokenizer


def sentences(text, **options):
    split = Tokenizer(**options).split([text])
    words = split.tokens.column()
    return " | ".join(" ".join(words[a:b]) for a, b in pairwise(split.bounds.tolist()))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't, she’s Ana's; they'd've won't", "I ca n't , she ’s Ana 's ; they 'd 've wo n't"),
        ("DON'T say 'no' to O'Brien or the dogs' owner", "DO N'T say ' no ' to O'Brien or the dogs ' owner"),
        ("it 's split , is n't it", "it 's split , is n't it"),
        ("Dr. J. Smith of Acme Inc. has a Ph.D., e.g. in the U.S.A. now", "Dr. J. Smith of Acme Inc. has a Ph.D. , e.g. in the U.S.A. now"),
        ("No. 5 said no.", "No. 5 said no ."),
        ("$1,200.50 (3.5%) at 10:30 on 1/2/2027", "$ 1,200.50 ( 3.5 % ) at 10:30 on 1/2/2027"),
        ("(see https://a.org/x_(y)?q=1&r=2), www.b.co.uk/c.", "( see https://a.org/x_(y)?q=1&r=2 ) , www.b.co.uk/c ."),
        ("go to example.com/a-b, or example.com.", "go to example.com/a-b , or example.com ."),
        ("mail <ana.o+x@mail.example-a.no>.", "mail < ana.o+x@mail.example-a.no > ."),
        ("@ana_1: #sunny #1 #2fast", "@ana_1 : #sunny # 1 #2fast"),
        ("ok:) :-D ;P <3 ^_^ a=3 see:Paris", "ok :) :-D ;P <3 ^_^ a = 3 see : Paris"),
        ("hi👍🏽👩‍👩‍👧🇳🇴🇸🇪❤️", "hi 👍🏽 👩‍👩‍👧 🇳🇴 🇸🇪 ❤️"),
        ("well-known and/or AT&T -- R&amp;D... ok?!", "well-known and / or AT&T -- R &amp; D ... ok ?!"),
        ("cafe\u0301 co\u00adop «да» नमस्ते।", "cafe\u0301 co\u00adop « да » नमस्ते ।"),
        ("a\u00a0b\u200bc\td", "a b c d"),
        ("我在Oslo住", "我 在 Oslo 住"),
        ("", ""),
    ],
)  # fmt: skip
def test_tokens(text, tokens):
    assert sentences(text, sentences=False) == tokens


@pytest.mark.parametrize(
    ("options", "text", "tokens"),
    [
        ({"hyphens": True}, "well-known e-mail 555-0100 3-4", "well - known e-mail 555-0100 3 - 4"),
        ({"clitics": False}, "won't", "won't"),
        ({"elisions": True}, "L'eau qu’il boit aujourd'hui", "L' eau qu’ il boit aujourd'hui"),
        ({"abbreviations": ("tbsp",)}, "1 Tbsp. oil", "1 Tbsp. oil"),
        ({"vocabulary": ("北京", "北京大学")}, "在北京大学和北京", "在 北京大学 和 北京"),
        ({"kind": "whitespace"}, "12 Elm St., Oslo", "12 Elm St., Oslo"),
        ({"kind": "characters"}, "ab e\u0301", "a b e\u0301"),
        ({"sentences": False}, "One. Two\r\nThree", "One . Two | Three"),
    ],
)
def test_options(options, text, tokens):
    assert sentences(text, **options) == tokens


@pytest.mark.parametrize(
    ("text", "split"),
    [
        ("One. Two! three? Four", "One . | Two ! | three ? | Four"),
        ('He said "Stop." Then "Why?" she asked.', 'He said " Stop . " | Then " Why ? " she asked .'),
        ("Mr. Li left the U.S. He met St. John.", "Mr. Li left the U.S. | He met St. John ."),
        ("So did I. It was J. A. Smith.", "So did I . | It was J. A. Smith ."),
        ("Wait... what... Go", "Wait ... what ... | Go"),
        ("1. Mix. (Well.) Bake", "1 . Mix . | ( Well . ) | Bake"),
        ("wrapped\r\nline\r\n\r\nNext", "wrapped line | Next"),
        ("the end.Next one", "the end . | Next one"),
        ("好。你呢？", "好 。 | 你 呢 ？"),
    ],
)  # fmt: skip
def test_sentences(text, split):
    assert sentences(text) == split


PIECES = [*"aI1.'-:/@#&;)_ \n\0😀\u200d\u0301北ก", "n't", "http://", "www.", "U.S.", "🇳"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join)


@given(
    st.lists(TEXTS, max_size=4),
    st.sampled_from(["rules", "whitespace", "characters"]),
    st.booleans(),
)
def test_tokens_cover_the_text_and_ignore_its_neighbours(texts, kind, flag):
    tokenizer = Tokenizer(kind, hyphens=flag, elisions=flag)
    split = tokenizer.split(texts)
    assert set(split.text_bounds) <= set(split.bounds)
    for i, text in enumerate(texts):
        offsets = split.tokens.offsets[slice(*split.text_bounds[i : i + 2])] - split.text_starts[i]
        assert offsets.tolist() == tokenizer.split([text]).tokens.offsets.tolist()
        edges = [0, *offsets.ravel().tolist(), len(text)]
        assert edges == sorted(edges)
        assert all(start < end for start, end in offsets)
        gaps = "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        assert all(
            c.isspace() or c in "\u200b\ufeff" or c < " " or "\x7f" <= c < "\xa0" for c in gaps
        )


@pytest.mark.parametrize(
    "piece", ["a.", "a-", "a'", "a@", ":", "1,", "#1", "&a", "www.)", "a://.", "北", "a+"]
)
def test_a_million_repeats_take_linear_time(piece):
    split = Tokenizer(hyphens=True).split([piece * 1_000_000])
    assert split.tokens.offsets[-1, 1] == len(piece) * 1_000_000


@pytest.mark.parametrize(
    ("examples", "text", "tokens"),
    [
        (["12 Elm St., Oslo,", "9 Oak Rd., Rome"], "1 Ash St., Bern", "1|Ash|St.,|Bern"),
        (
            ["I won't go , well-known .", "it's ok ."],
            "It's well-made, no?",
            "It's|well-made|,|no|?",
        ),
        (["I wo n't go , it 's well - known , 80's ."], "It's well-made.", "It|'s|well|-|made|."),
        (["L' eau , qu' il boit ."], "L'ami, ici.", "L'|ami|,|ici|."),
        (["1 tbsp. oil , cold", "2 tbsp. milk ."], "3 Tbsp. rum.", "3|Tbsp.|rum|."),
        (["我 在 北 京 。", "a 1 2"], "北京12", "北|京|1|2"),
        (["我 在 北京 。"], "我爱北京。", "我|爱|北京|。"),
    ],
)
def test_a_model_tokenises_like_its_training_data(examples, text, tokens):
    words = [example.split() for example in examples]
    model = sw.train("tag", words, [["X"] * len(sentence) for sentence in words])
    assert "|".join(model(text).words) == tokens


def test_raw_training_text_chooses_the_rules_that_fit_its_spans(file):
    line = '{"text": "an Oslo-based firm", "spans": [[3, 7, "LOC"]]}\n'
    assert sw.train("spans", file(line, "a.jsonl")).tokenizer.hyphens


@pytest.mark.parametrize(
    ("corpus", "least"), [("ud-english-ewt", 98), ("ud-french-sequoia", 98.5), ("ud-thai-tud", 75)]
)
def test_treebank_tokens_are_found_in_raw_text(data, corpus, least):
    model = sw.train("tag", data / corpus / "train.conllu.gz")
    gold = sw.read(data / corpus / "dev.conllu.gz")
    right, given = (
        {(i, *pair) for i, doc in enumerate(docs) for pair in doc.offsets.tolist()}
        for docs in (gold, model.pipe(doc.text for doc in gold))
    )
    assert 200 * len(right & given) / (len(right) + len(given)) > least
