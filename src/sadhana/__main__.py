from sadhana.cli.main import cli, invoke

invoke(cli, prog_name="sadhana")
