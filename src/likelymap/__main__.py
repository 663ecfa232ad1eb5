from likelymap.cli import main

main()
