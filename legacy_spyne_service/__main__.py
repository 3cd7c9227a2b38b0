from legacy_spyne_service.cli import main

main(prog_name="legacy-spyne-service")
