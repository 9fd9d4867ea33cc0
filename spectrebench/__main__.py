from spectrebench._cli import main

main()
