from treefold.cli import app

app(prog_name="treefold")
