"""The qmgr command: it reads directives, asks the head, and answers as PBS does."""
