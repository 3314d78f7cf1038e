from botsift.cli.main import main

main()
