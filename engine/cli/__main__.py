from engine.cli.main import pse

pse()
