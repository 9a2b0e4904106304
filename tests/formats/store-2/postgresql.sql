CREATE TABLE public.lreap_changes (
    number bigint NOT NULL,
    kind text NOT NULL,
    user_id text,
    item_id text,
    rating double precision,
    event text,
    "time" double precision,
    cells text,
    digest bytea,
    event_id text,
    session text,
    count bigint,
    value double precision,
    request text,
    arrival double precision,
    edition text,
    user_key bigint,
    item_key bigint
);
CREATE TABLE public.lreap_store (
    version integer NOT NULL,
    identity text NOT NULL,
    last_number bigint NOT NULL
);
INSERT INTO public.lreap_changes VALUES (1798586663112307, 'event', 'ann', 'é0', 5, NULL, 1717236000.5, NULL, '\x9ce41779450adf34e0d40cf4ff79f4ea', NULL, NULL, NULL, NULL, NULL, 1790000000, NULL, -4399891196646876614, 6589431214510392820);
INSERT INTO public.lreap_changes VALUES (1798586663121708, 'event', 'ann', 'é1', NULL, 'cart', 1717236001, NULL, '\x8757bf6f97e61862576c07d39acac6c7', 'e2', 's1', 3, 7.5, 'r1', 1800000000, NULL, -4399891196646876614, -5559467830967160153);
INSERT INTO public.lreap_changes VALUES (1798586663127754, 'event', 'bob', 'é0', 1, 'view', 1717236002, NULL, '\x0c9aed569c637ac244fe684adf3ae5c8', NULL, NULL, NULL, NULL, NULL, 1790000002, NULL, -2733836075672690312, 6589431214510392820);
INSERT INTO public.lreap_changes VALUES (1798586663131774, 'remove', NULL, NULL, NULL, NULL, 1790000003, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1790000003, NULL, 2036544689790021282, -5559467830967160153);
INSERT INTO public.lreap_changes VALUES (1798586663135490, 'forget', NULL, NULL, NULL, NULL, 1790000004, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1790000004, NULL, 2805819430417920391, NULL);
INSERT INTO public.lreap_changes VALUES (1798586663140177, 'item', NULL, 'é2', NULL, NULL, NULL, '{"hidden": true}', NULL, NULL, NULL, NULL, NULL, NULL, 1790000005, '0123456789abcdef', NULL, 4776902083721206495);
INSERT INTO public.lreap_changes VALUES (1798586663143081, 'item', NULL, 'new', NULL, NULL, NULL, '{"title": "Sequel", "tags": ["a", "b"], "price": 2.5}', NULL, NULL, NULL, NULL, NULL, NULL, 1790000006, '0123456789abcdef', NULL, 4983018304779229950);
INSERT INTO public.lreap_changes VALUES (1798586663147760, 'erased', NULL, NULL, NULL, NULL, NULL, NULL, '\xde58c6dd895c45aed94fed9693f7c001', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798586663151450, 'retract', NULL, NULL, NULL, NULL, 5, NULL, '\xde58c6dd895c45aed94fed9693f7c001', NULL, NULL, NULL, NULL, NULL, 1790000009, NULL, 3490271695934735767, -5559467830967160153);
INSERT INTO public.lreap_store VALUES (2, '03474dc3e06225ce7cb0036b305ff42a', 1798586663151450);
ALTER TABLE ONLY public.lreap_changes
    ADD CONSTRAINT lreap_changes_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.lreap_store
    ADD CONSTRAINT lreap_store_pkey PRIMARY KEY (identity);
CREATE INDEX ix_lreap_changes_digest ON public.lreap_changes USING btree (digest);
CREATE INDEX ix_lreap_changes_user_key ON public.lreap_changes USING btree (user_key, kind);
