from sadhana.cli.entry import main

main()
