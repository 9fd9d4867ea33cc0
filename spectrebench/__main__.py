from spectrebench._cli import start

start()
