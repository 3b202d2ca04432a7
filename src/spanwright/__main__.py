from spanwright.cli import main

main()
