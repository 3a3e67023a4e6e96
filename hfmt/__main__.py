from hfmt.cli.main import main

main()
