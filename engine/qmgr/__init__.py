"""PBS's objects (hooks, nodes, queues, resources, the server) and the language to manage them."""
