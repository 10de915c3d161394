from full_agent.cli import main

main()
