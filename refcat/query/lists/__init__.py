"""Lists of references as people keep them: text, Word, LaTeX, XML, tables and the exports of databases."""
