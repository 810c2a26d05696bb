"""The behaviours' colours. The first seven are Okabe and Ito's, and the rest are Paul Tol's.

Both sets stay apart under the common kinds of colour blindness. Every label is also written out.
"""

COLOURS = (
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#ddcc77", "#117733"),
)
NEUTRAL = "#b9c0c7"
"""That of `other`."""
