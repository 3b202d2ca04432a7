"""The features of states and of arcs. See atoms.py for the names."""


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.replace("\n", ",").split(",") if line.strip()]


STATES = _lines("""
s0.word, s0.fine, s0.word s0.tag, s1.word, s1.fine, s1.word s1.tag, b0.word, b0.word b0.tag, b1.word
s0.word s1.word, s0.tag s1.tag, s0.fine s1.fine, s0.word s1.fine, s0.fine s1.word
s0.word s0.tag s1.tag, s0.tag s1.word s1.tag, s0.word s1.word gap, s0.fine s1.fine gap
s0.tag s1.word gap, s0.word s1.tag gap
s0.word b0.word, s0.fine b0.fine, s0.word b0.fine, s0.fine b0.word, s0.tag b0.tag ahead
s0.fine s1.fine b0.fine, s0.word s1.tag b0.tag, s0.tag s1.word b0.tag, s0.tag s1.tag b0.word
s0.fine b0.fine b1.fine, s0.word b0.tag b1.tag, s0.tag b0.word b1.tag, s0.tag b0.tag b1.tag b2.tag
s0.tag s1.tag b0.tag b1.tag, s0.fine s1.fine s2.fine, s0.word s1.tag s2.tag, s0.tag s1.tag s2.word
s0.tag s1.tag s2.tag b0.tag
s0.fine s1.fine s0l.fine, s0.fine s1.fine s0r.fine, s0.fine s1.fine s1l.fine
s0.fine s1.fine s1r.fine
s0.tag s1.tag s0l.word, s0.tag s1.tag s1l.word, s0.tag s1.tag s0r.word, s0.tag s1.tag s1r.word
s1.word s0.tag s0l.word, s1.tag s0.word s0l.word, s1.word s0.tag s1r.tag, s0.word s1.tag s1l.word
s0.tag s0l.fine s0l2.fine, s0.tag s0r.fine s0r2.fine, s1.tag s1l.fine s1l2.fine
s1.tag s1r.fine s1r2.fine
s0.tag s1.tag s0l.tag s1l.tag, s0.tag s1.tag s0l.tag s1r.tag, s0.tag s1.tag s0l.tag s0l2.word
s0.tag s0l.fine b0.fine, s0.tag s0r.fine b0.fine
s0.fine s0.lefts s0.rights, s1.fine s1.lefts s1.rights, s0.word s0.lefts s0.rights
s1.word s1.lefts s1.rights
s0.tag s1.tag s0first.word s1last.fine, s0.tag s1.tag s0before.tag s1after.tag
s0.tag s1.tag s0first.fine s1first.fine, s0.tag s0first.word s0last.fine b0.fine
s0.role s1.role, s0.role s1.role gap, s0.role b0.role, s0.role s1.role b0.role
s0.role s1.role s2.role
s0.role s1.fine, s0.fine s1.role, s0.role s1.word, s0.word s1.role, s0.role b0.role b1.role
s0.tag s1.role s0l.role, s0.role s1.tag s1r.role, s0.role s1.tag s1l.role, s0.role s0l.role s0r.role
""")

ARCS = _lines("""
d.word, d.word d.tag, h.word, d.fine h.fine, d.tag h.tag gap, d.word h.fine, d.fine h.word
d.word h.word, d.tag h.tag g.tag, d.fine dl.word, d.tag h.tag dl.word, d.tag dl.word h.word
d.tag dl.fine dl2.fine, d.tag h.tag dl2.word, d.tag h.tag dr.fine, d.tag h.tag inner.fine
d.tag h.tag outer.fine, d.tag h.fine inner.word, d.tag h.tag outer.word
d.fine before.fine after.fine
d.tag h.tag before.word, d.tag h.tag after.word, d.tag h.tag hl.word, d.tag h.tag hl.tag hr.tag
d.fine d.lefts d.rights h.tag, d.tag h.fine h.lefts h.rights, d.tag h.fine beyond.word
d.role, d.role d.tag h.tag, d.role h.role, d.role inner.role outer.role, d.role dl.role dl2.role
""")
