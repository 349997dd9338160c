"""What a target does, property by property. A survey makes no claim of conformance.

columns, sizes       the formats and the shapes that are asked
probes, dense        inputs: dot products with a known answer, and random matrices
trials, properties   what is asked of each property, and how it is judged; `bias` has one of them
accuracy             the accumulator's width, and error against K
witness, cures       a minimal input for a failure, and what is known to cure it
asking               putting a product to a target, and choosing a size by its speed
procedure, offline   the whole survey, live or through a bundle
terminal, page       the document that `procedure` makes, as text and as HTML
"""
