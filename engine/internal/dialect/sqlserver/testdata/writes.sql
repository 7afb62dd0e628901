-- insert, statements
INSERT INTO [sales].[Order [Lines]]] ([code], [unit price])
SELECT s.c1, s.c2 FROM (VALUES (0, @p1, CAST(@p2 AS decimal(38,4))),
  (1, @p3, CAST(NULL AS decimal(38,4)))) AS s (n, c1, c2) ORDER BY s.n;
SELECT @@ROWCOUNT AS millrace_result
--   @p1: string "ż"
--   @p2: string "5"
--   @p3: string "b"

-- insert with identities
DECLARE @keys TABLE (k int);
INSERT INTO [sales].[Order [Lines]]] ([code], [unit price]) OUTPUT inserted.[id] INTO @keys (k)
SELECT s.c1, s.c2 FROM (VALUES (0, @p1, CAST(@p2 AS decimal(38,4))),
  (1, @p3, CAST(NULL AS decimal(38,4)))) AS s (n, c1, c2) ORDER BY s.n;
SELECT k AS millrace_result FROM @keys ORDER BY k
--   @p1: string "ż"
--   @p2: string "5"
--   @p3: string "b"

-- update
UPDATE t SET [unit price] = s.c2
FROM [sales].[Order [Lines]]] AS t JOIN (VALUES (0, @p1, CAST(@p2 AS decimal(38,4))),
  (1, @p3, CAST(NULL AS decimal(38,4)))) AS s (n, c1, c2) ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10));
SELECT @@ROWCOUNT AS millrace_result
--   @p1: string "ż"
--   @p2: string "5"
--   @p3: string "b"

-- delete
DELETE t
FROM [sales].[Order [Lines]]] AS t JOIN (VALUES (0, @p1),
  (1, @p2)) AS s (n, c1) ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10));
SELECT @@ROWCOUNT AS millrace_result
--   @p1: string "ż"
--   @p2: string "b"

-- match
SELECT s.n AS millrace_result, t.[id]
FROM (VALUES (0, @p1),
  (1, @p2)) AS s (n, c1) JOIN [sales].[Order [Lines]]] AS t ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10))
--   @p1: string "ż"
--   @p2: string "b"

-- insert, bulk
INSERT INTO [sales].[Order [Lines]]] ([code], [unit price])
SELECT s.c1, s.c2 FROM #millrace_stage AS s ORDER BY s.n;
SELECT @@ROWCOUNT AS millrace_result

-- insert with identities
DECLARE @keys TABLE (k int);
INSERT INTO [sales].[Order [Lines]]] ([code], [unit price]) OUTPUT inserted.[id] INTO @keys (k)
SELECT s.c1, s.c2 FROM #millrace_stage AS s ORDER BY s.n;
SELECT k AS millrace_result FROM @keys ORDER BY k

-- update
UPDATE t SET [unit price] = s.c2
FROM [sales].[Order [Lines]]] AS t JOIN #millrace_stage AS s ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10));
SELECT @@ROWCOUNT AS millrace_result

-- delete
DELETE t
FROM [sales].[Order [Lines]]] AS t JOIN #millrace_stage AS s ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10));
SELECT @@ROWCOUNT AS millrace_result

-- match
SELECT s.n AS millrace_result, t.[id]
FROM #millrace_stage AS s JOIN [sales].[Order [Lines]]] AS t ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10))

-- match and lock
SELECT s.n AS millrace_result, t.[id]
FROM #millrace_stage AS s JOIN [sales].[Order [Lines]]] AS t WITH (UPDLOCK, ROWLOCK, READPAST) ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10))

-- match and lock, serializable
SELECT s.n AS millrace_result, t.[id]
FROM #millrace_stage AS s JOIN [sales].[Order [Lines]]] AS t WITH (UPDLOCK, ROWLOCK, NOWAIT) ON t.[code] = CAST(s.c1 COLLATE Polish_CI_AS AS varchar(10))

-- create the stage
DROP TABLE IF EXISTS #millrace_stage;
CREATE TABLE #millrace_stage (n int NOT NULL, c1 nvarchar(10) NULL, c2 decimal(38,4) NULL)

-- fill the stage by statements
INSERT INTO #millrace_stage VALUES (0, @p1, CAST(@p2 AS decimal(38,4))),
  (1, @p3, CAST(NULL AS decimal(38,4)))
--   @p1: string "ż"
--   @p2: string "5"
--   @p3: string "b"

-- insert defaults
DECLARE @done int = 0;
WHILE @done < @p1 BEGIN
  INSERT INTO [sales].[Order [Lines]]] DEFAULT VALUES;
  IF @@ROWCOUNT = 0 BREAK;
  SET @done = @done + 1;
END;
SELECT @done AS millrace_result
--   @p1: int 3

-- insert defaults, with identities that count down
DECLARE @keys TABLE (k int);
DECLARE @done int = 0;
WHILE @done < @p1 BEGIN
  INSERT INTO [sales].[Order [Lines]]] DEFAULT VALUES;
  IF @@ROWCOUNT = 0 BREAK;
  SET @done = @done + 1;
  INSERT INTO @keys (k) VALUES (SCOPE_IDENTITY());
END;
SELECT k AS millrace_result FROM @keys ORDER BY k DESC
--   @p1: int 3

-- draw from a sequence
SELECT CAST((NEXT VALUE FOR [sales].[ids]) AS int) AS millrace_result
FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) AS d1 (n)
  CROSS JOIN (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) AS d10 (n)
WHERE d1.n * 1 + d10.n * 10 < @p1
--   @p1: int 11

-- draw sequential GUIDs
DECLARE @keys TABLE (n int, k uniqueidentifier DEFAULT NEWSEQUENTIALID());
INSERT INTO @keys (n) SELECT 0
FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)) AS d1 (n)
WHERE d1.n * 1 < @p1;
SELECT k AS millrace_result FROM @keys
--   @p1: int 10

