"""Scales a fatcat release export up to any number of copies, with known answers.

Each copy is like another field of research: the same works, spelled in a dialect of its own (see `dialect`). A
reference is spelled in the dialect of the copy that it cites, which is its own or one of several anywhere in the file.

Kept from the corpus:
- The numbers of references, authors and fields, the form of each reference (DOI only, raw string, no title), its
  punctuation, and most of its typos and abbreviations.
- The skew of surnames, title words, journals, volumes, pages, years and citations.
- What a large catalog shares. Common surnames, most common words and their phrases, generic titles, volumes, pages
  and years recur in every copy, so keys get more crowded with each.

Not kept:
- Language. Rare words, rare surnames and the subject words of journals are enciphered, so the vocabulary grows in
  step with the copies, which is faster than a real one does.
- Some noise. A misspelt common surname, a typo in a word's first five letters, a journal's acronym and a page inside
  an article may no longer resemble what they stood for. That makes such references harder than they were.
- Independence. The copies of a work have one year, the same given names and one pattern of small words, so they are
  more alike than real strangers are. Now and then two also draw the same surname, and then a link to the wrong
  one is an error that a real catalog would seldom invite. Volumes no longer rise with the years.
- Identifiers other than DOIs, which are dropped. Web pages are the same in every copy.
- The share of references whose target is catalogued stays the corpus's, and no work is cited more for the catalog
  being larger. A real catalog of that size holds more of what is cited.

The answers are derived without refcat:
- A reference cites the copy that it is spelled for, so a link to any other copy is wrong.
- Its target in that copy is known if the corpus says so: by its DOI, which is hidden where the reference has more
  than that, or by a journal, volume, first page, year and first author that are exactly one work's. The latter are
  the cleaner references, so recall here is for comparing sizes, and no estimate of recall on real data. A few are
  wrong, where a reference gives one work's title and another's page.
- It must get no link if its target is withheld from that copy, if it is spelled for a copy that is not in the
  catalog, or if it is only a DOI that the corpus lacks.
"""
