-- create
CREATE TABLE [t] (
  [id] bigint IDENTITY(1,1) NOT NULL,
  [exact] nvarchar(450) COLLATE Latin1_General_100_BIN2 NOT NULL,
  [digest] varbinary(900) DEFAULT 0x00ff NOT NULL,
  [small] smallint DEFAULT -1 NOT NULL,
  [flag] bit DEFAULT 1 NOT NULL,
  [long] nvarchar(max) DEFAULT N'it''s' NOT NULL,
  [wide] decimal(38,10) NOT NULL,
  [since] datetime2(7) DEFAULT N'2026-01-02T00:00:00' NOT NULL,
  [bool] bit NULL,
  [int] bigint NULL,
  [decimal] decimal(38,10) NULL,
  [float] float NULL,
  [string] nvarchar(max) NULL,
  [bytes] varbinary(max) NULL,
  [date] date NULL,
  [time] time(7) NULL,
  [timestamp] datetime2(7) NULL,
  [timestamptz] datetimeoffset(7) NULL,
  [uuid] uniqueidentifier NULL,
  [json] nvarchar(max) NULL,
  PRIMARY KEY ([id])
);
CREATE INDEX [t_exact_idx] ON [t] ([exact]);
CREATE INDEX [t_digest_idx] ON [t] ([digest])

