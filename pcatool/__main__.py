from pcatool.cli import main

main()
