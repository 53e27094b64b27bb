"""The registry's descriptions and history, and short jobs"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "alias_moves",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("alias", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=True),
        sa.Column("previous_version", sa.Integer(), nullable=True),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=True),
        sa.Column("is_undone", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["name"], ["model_names.name"], name=op.f("fk_alias_moves_name")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alias_moves")),
        sa.UniqueConstraint(
            "name", "alias", "number", name=op.f("uq_alias_moves_name_alias_number")
        ),
    )
    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("is_short", sa.Boolean(), server_default=sa.false(), nullable=False)
        )

    with op.batch_alter_table("models", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("job_kind", sa.String(), server_default="training", nullable=False)
        )
        batch_op.add_column(
            sa.Column("description", sa.String(), server_default="", nullable=False)
        )
        batch_op.add_column(
            sa.Column("tags", sa.JSON(none_as_null=True), server_default="{}", nullable=False)
        )
        batch_op.add_column(
            sa.Column(
                "target_names", sa.JSON(none_as_null=True), server_default="[]", nullable=False
            )
        )
        batch_op.add_column(sa.Column("scoring", sa.String(), server_default="", nullable=False))
        batch_op.add_column(sa.Column("holdout_score", sa.Double(), nullable=True))
        batch_op.add_column(
            sa.Column(
                "warning_codes", sa.JSON(none_as_null=True), server_default="[]", nullable=False
            )
        )
        batch_op.alter_column("job_id", existing_type=sa.VARCHAR(), nullable=True)
        batch_op.drop_constraint(batch_op.f("fk_models_job_id"), type_="foreignkey")
    _fill_in_models()


def _fill_in_models() -> None:
    """One at a time, since a wide model's details are large."""
    jobs = sa.table("jobs", sa.column("id"), sa.column("kind"))
    models = sa.table(
        "models",
        *map(sa.column, ("id", "job_id", "job_kind", "scoring", "holdout_score")),
        *(sa.column(name, sa.JSON) for name in ("details", "target_names", "warning_codes")),
    )
    connection = op.get_bind()
    for model_id, kind in connection.execute(
        sa.select(models.c.id, jobs.c.kind).join(jobs, jobs.c.id == models.c.job_id)
    ).all():
        details = connection.scalar(sa.select(models.c.details).where(models.c.id == model_id))
        result = details["result"]
        connection.execute(
            models.update()
            .where(models.c.id == model_id)
            .values(
                job_kind=kind,
                target_names=details["plan"]["targets"],
                scoring=result["scoring"],
                holdout_score=(result["holdout"] or {}).get(result["scoring"]),
                warning_codes=sorted({each["code"] for each in details["warnings"]}),
            )
        )
