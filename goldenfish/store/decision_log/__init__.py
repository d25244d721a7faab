"""The decision log: ordinary Markdown, one `##` section a decision.

What a reader sees is the truth for the title, status, date and text. A comment under the heading holds the other
fields, and one more comment holds each earlier revision, so deleting a section deletes the whole decision.

`markup` knows the lines that give the log its structure, `reading` parses it with the help of `sections` and
`appendices`, and `writing` renders it. The parser is our own because it is on the fast route, and because it must give
back every byte that it does not change.
"""
