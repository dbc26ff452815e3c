from crcstream.cli.main import main

main()
