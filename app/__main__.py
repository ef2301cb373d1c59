from shoalmap.cli.commands import main

main()
