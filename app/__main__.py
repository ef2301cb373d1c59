from shoalmap.cli import main

main()
