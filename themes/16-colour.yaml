# The terminal's own colours, on its own background.
text: none
dim: dim
border: dim
focus: cyan
title: bold
heading: bold
accent: magenta
link: cyan
good: green
warn: yellow
bad: bold red
cursor: reverse
mark: bold magenta
match: black on yellow
key: bold cyan
